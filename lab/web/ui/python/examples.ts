// The examples on offer are those of the manual, where the tests find them too.
import manual from "../../../../docs/python-api.md" with { type: "text" };

export const EXAMPLES = [...manual.matchAll(/^### (.+)\s+```python\r?\n([^`]+)```/gm)].map(
  ([, name, code]) => ({ name, code }),
);
