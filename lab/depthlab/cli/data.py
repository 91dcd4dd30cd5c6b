from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError

TABLES, IMAGES, SPLIT = "Tables", "Images", "The split"


def _option(panel: str, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)  # type: ignore[no-any-return]


def command(
    context: typer.Context,
    source: Annotated[
        list[Path],
        typer.Argument(
            help="IDX, NPZ or CSV files, a zip, or a folder; or mnist, fashion-mnist or cifar10."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The file to write. Without it, a preview.")
    ] = None,
    copy: Annotated[
        Path | None, typer.Option("--from", help="A named dataset's originals; else downloaded.")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Leave out incomplete rows and unreadable images.")
    ] = False,
    label: Annotated[
        str | None, _option(TABLES, "The label column's name, or number from 1.")
    ] = None,
    ignore: Annotated[list[str] | None, _option(TABLES, "A column to leave out.")] = None,
    keep: Annotated[list[str] | None, _option(TABLES, "A column to use as a feature.")] = None,
    header: Annotated[bool | None, _option(TABLES, "Whether the first row holds names.")] = None,
    decimal: Annotated[str | None, _option(TABLES, "The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, _option(TABLES, "Such as cp1252, if not Unicode.")] = None,
    shape: Annotated[str | None, _option(TABLES, "Of a row: features, 28x28, 3x32x32, ...")] = None,
    size: Annotated[str | None, _option(IMAGES, "Resize to 32, or height by width: 24x32.")] = None,
    colour: Annotated[str | None, _option(IMAGES, "grey or rgb.", "--colour", "--color")] = None,
    orientation: Annotated[
        str | None, _option(IMAGES, "transpose, mirror, left, right or upside-down.")
    ] = None,
    test: Annotated[list[Path] | None, _option(SPLIT, "A file or folder of test data.")] = None,
    validation_share: Annotated[float | None, _option(SPLIT, "Of each class; 0.15.")] = None,
    test_share: Annotated[float | None, _option(SPLIT, "0.15, unless test data is given.")] = None,
    seed: Annotated[int | None, _option(SPLIT, "Of the split; 1.")] = None,
    skip_rare: Annotated[
        bool, _option(SPLIT, "Leave out classes too small to split.", "--skip-rare")
    ] = False,
) -> None:
    """Make a dataset file, which a spec's `dataset` can name."""
    from depthlab.data.own.options import ChoiceError, Options, parse_options
    from depthlab.data.prepare import prepare

    given = {name: context.params[name] for name in Options.__struct_fields__}
    try:
        options = parse_options({name: value for name, value in given.items() if value is not None})
        prepare(source, test or [], copy, options, out)
    except ChoiceError as error:
        raise LabError(f"{error}\nSee the option --{error.option.replace('_', '-')}.") from None
