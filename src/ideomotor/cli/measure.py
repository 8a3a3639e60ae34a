"""`ideomotor measure`."""

from ideomotor.cli import common


def measure(
    paradigm: common.ParadigmName,
    data: common.Files,
    out: common.Out,
    column: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Model-free measures, per trial and per person."""
    from ideomotor.workflows.measure import measure

    reading = common.reading(column, where, derive)
    reading |= {"workers": workers, "scheduler": scheduler}
    common.finish(measure(paradigm, data, out=out, overwrite=overwrite, **reading))
