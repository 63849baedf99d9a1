"""The commands that look at new items."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, Option

import crowdfeel
from crowdfeel.cli.options import (
    Cluster,
    Encoder,
    Faces,
    Fps,
    ModelFolder,
    Overwrite,
    Paths,
    Precision,
    Report,
    ResultFile,
    Seed,
)
from crowdfeel.cli.outputs import check_outputs
from crowdfeel.cli.parsing import expanded_names
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import listed
from crowdfeel.progress import log


def demo() -> None:
    """See how a crowd would feel about two sample photos."""
    from importlib.resources import files

    from crowdfeel.cli.showing import show_bars
    from crowdfeel.media.picture import Picture

    samples, model = files("sklearn.datasets.images"), crowdfeel.load()
    photos = [Picture(name, (samples / name).read_bytes()) for name in ("china.jpg", "flower.jpg")]
    show_bars(model.predict(photos), model)
    log.info(
        f"These photos come with scikit-learn, and are in {samples}\n"
        "Try your own:  crowdfeel predict photo.jpg"
    )


def predict(
    paths: Paths,
    model_folder: ModelFolder = None,
    out: ResultFile = None,
    fps: Fps = 1.0,
    uncertainty: Annotated[
        bool, Option("--uncertainty", help="Add 90% intervals and the expected disagreement.")
    ] = False,
    rater: Annotated[
        str | None, Option(metavar="NAME,...", help="Predict for these raters, not the crowd.")
    ] = None,
    item: Annotated[str | None, Option(metavar="COL", help="The column that names a row.")] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="A table's decimal mark.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="A table's code page.")] = None,
    precision: Precision = None,
    report: Report = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict for images, videos or feature rows."""
    from crowdfeel.cli.showing import show_results

    if models := [path for path in paths if (Path(path) / "model.json").is_file()]:
        raise InputError(f"{models[0]} is a model. Put --model before it.")
    if report and cluster:
        raise InputError("A report is made on one machine. Drop --report or --ray.")
    model = crowdfeel.load(model_folder, precision=precision)
    if out or report:
        inputs = paths if model.features else _without_folders(paths)
        check_outputs([out], inputs, overwrite, report)
    options: dict[str, Any] = {"fps": fps, "item": item, "uncertainty": uncertainty}
    options["raters"] = listed(rater)
    sources: list[Any] = paths
    if encoding or decimal:
        from crowdfeel.data.new_items import tables_as_written

        sources = list(tables_as_written(paths, encoding, decimal))
    parts: Iterable[Any]
    if report:
        from crowdfeel.report.html import PredictionsReport

        gallery = PredictionsReport(model, sources, options["raters"])
        parts = gallery.stream(fps, item, uncertainty)
    elif cluster:
        from crowdfeel.cluster import on_cluster

        parts = on_cluster(partial(model.stream, **options), sources, model.encoder, cluster)
    else:
        parts = model.stream_columns(sources, **options)
    show_results(parts, out, overwrite, model)
    if report:
        gallery.write(report, overwrite)


def embed(
    paths: Paths,
    out: Annotated[Path, Option(metavar="FILE", help="A .parquet, .jsonl, .csv or .xlsx file.")],
    encoder: Encoder = None,
    precision: Precision = None,
    faces: Faces = False,
    fps: Fps = 1.0,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn images and videos into vectors."""
    from crowdfeel.cli.showing import show_results
    from crowdfeel.cluster import on_cluster
    from crowdfeel.vectors.embedding import embedding_tables, open_encoder

    check_outputs([out], _without_folders(paths), overwrite)
    opened = open_encoder(encoder, precision, faces)
    work = partial(embedding_tables, encoder=opened, fps=fps)
    show_results(
        on_cluster(work, paths, opened, cluster) if cluster else work(paths), out, overwrite
    )


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The .onnx file to write.")],
    model_folder: ModelFolder = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one ONNX file, which runs without crowdfeel."""
    model = crowdfeel.load(model_folder, precision=precision)
    model.export(out, overwrite=overwrite)
    source = "an image" if model.encoder else f"rows of {len(model.features or ()):,} features"
    log.info(
        f"Wrote {out} ({out.stat().st_size / 1e6:,.1f} MB). It takes {source}, and gives "
        f"{first_few(model.outputs, 12)}.\n"
        "Intervals, raters and the mark for unfamiliar items are not in it."
    )


def explain(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...",
            help="Images, folders of them, or tables of features.",
            callback=expanded_names,
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures and tables.")],
    model_folder: ModelFolder = None,
    show: Annotated[
        str | None,
        Option(metavar="NAME", help="The label or score to map. By default the top label."),
    ] = None,
    maps: Annotated[
        Literal["cover", "grad-cam", "none"],
        Option(help="Cover each place in turn, follow the SAMNet paper, or give only reasons."),
    ] = "cover",
    truth: Annotated[
        Path | None,
        Option(
            metavar="LABELS", help="Judged items, to set beside the answers or test columns on."
        ),
    ] = None,
    media: Annotated[
        Path | None, Option(metavar="DIR", help="Where the files named in LABELS are.")
    ] = None,
    item: Annotated[str | None, Option(metavar="COL", help="The column that names a row.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Say why: the places, phrases or columns that raise and lower each answer."""
    from crowdfeel.analysis.explain import Maps, explanations, find_output
    from crowdfeel.analysis.reasons import NO_DRIVERS, Reasoner
    from crowdfeel.cli.showing import close_tally
    from crowdfeel.report import explained

    model = crowdfeel.load(model_folder)
    inputs = paths if model.features else _without_folders(paths)
    has_maps = model.encoder is not None and maps != "none"
    tables = [explained.REASONS, explained.DRIVERS, *[explained.VOTES] * has_maps]
    check_outputs([out / name for name in tables], [truth, *inputs], overwrite)
    explained.check_figures(out, overwrite)
    show, reasoner, sample = find_output(model, show), Reasoner(model), None
    if reasoner.note:
        log.warning(reasoner.note)
    judged: Any = model.read(truth, media=media) if truth else None
    votes, judged = (judged, None) if has_maps and model.labels else (None, judged)
    drivers, note = reasoner.all_drivers(judged), reasoner.note
    if reasoner.lacks_drivers and judged is None:
        remedy = "--truth LABELS" + " --maps none" * has_maps
        log.info(f"{NO_DRIVERS} To measure that, give judged items: {remedy}")
    if has_maps:
        found = explanations(
            model, paths, votes, output=show, maps=cast(Maps, maps), reasoner=reasoner
        )
        explained.write_explanations(found, out, overwrite, note, close_tally)
    else:
        sample = explained.write_reasons(reasoner, paths, item, out, overwrite, close_tally)
    explained.write_drivers(model, drivers, note, sample, out, overwrite)
    log.info(f"Wrote the {'maps and reasons' if has_maps else 'reasons'} to {out}")


def suggest(
    paths: Paths,
    count: Annotated[int, Option(metavar="N", min=1, help="How many items to pick.")],
    model_folder: Annotated[
        Path | None, Option("--model", metavar="DIR", help="Pick what this model lacks.")
    ] = None,
    out: ResultFile = None,
    encoder: Encoder = None,
    precision: Precision = None,
    features: Annotated[
        str | None, Option(metavar="GLOB,...", help="Pick a table's rows by these columns.")
    ] = None,
    fps: Fps = 1.0,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Pick the unlabelled items that are most worth labelling next."""
    from crowdfeel.cli.showing import show_results

    model = crowdfeel.load(model_folder, precision=precision) if model_folder else None
    reads_tables = features or (model and model.features)
    check_outputs([out], paths if reads_tables else _without_folders(paths), overwrite)
    picks = crowdfeel.suggest(
        paths,
        count,
        model=model,
        encoder=encoder,
        precision=precision,
        features=listed(features),
        fps=fps,
        seed=seed,
    )
    show_results([picks], out, overwrite)


def serve(
    model_folder: ModelFolder = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. By default this computer alone.")
    ] = "127.0.0.1",
    precision: Precision = None,
) -> None:
    """Open a local web page for trying a model, with a JSON API behind it."""
    from crowdfeel.web.server import serve

    serve(crowdfeel.load(model_folder, precision=precision), host, port)


def _without_folders(paths: list[str]) -> list[str]:
    """A table in a folder of pictures is no input, so results may lie there."""
    return [path for path in paths if not Path(path).is_dir()]
