"""`ideomotor check`."""

from ideomotor.cli import common


def check(
    paradigm: common.ParadigmName,
    data: common.Files,
    column: common.Columns = None,
    where: common.Where = None,
    derive: common.Derive = None,
) -> None:
    """Show how files would be read, and what is odd in them, without fitting."""
    from ideomotor.workflows import check as workflow

    print(
        workflow.check(paradigm, data, **common.reading(column, where, derive)).summary(shell=True)
    )
