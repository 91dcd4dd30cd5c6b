from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.studies.study import builtin_studies, parse_study


def command(
    name: Annotated[str | None, typer.Argument(help="Print this study's file.")] = None,
) -> None:
    """List the built-in studies, or print one to start your own from."""
    from depthlab.studies.plan import plan_study

    texts = builtin_studies()
    if name is None:
        for each, text in texts.items():
            plan = plan_study(parse_study(text))
            print(f"{each:{max(map(len, texts))}}  {len(plan.runs):5,} runs  {plan.title}")
    elif name in texts:
        print(texts[name], end="")
    else:
        raise LabError(f"{name} is not a built-in study ({', '.join(texts)})")
