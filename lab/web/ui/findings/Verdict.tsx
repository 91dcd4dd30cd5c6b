import type { Finding } from "../../generated/page";

const VERDICTS = {
  better: "Better",
  worse: "Worse",
  "not-shown": "Unclear",
  "one-seed": "One seed",
};
const SPEEDS = { ...VERDICTS, better: "Faster", worse: "Slower" };

export function Verdict({ finding: { topic, verdict } }: { finding: Finding }) {
  if (verdict === "none") return null;
  return (
    <span class={`verdict ${verdict}`}>{(topic === "speed" ? SPEEDS : VERDICTS)[verdict]}</span>
  );
}
