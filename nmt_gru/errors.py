"""The one exception that reports a user's mistake."""


class NmtGruError(ValueError):
    """Bad input, a bad option or a damaged file. The message names the cause and the cure.

    An argument is named in backticks, as in `device`. The command line shows it as a flag.
    """


def first_line(error: BaseException) -> str:
    """A library's exception, cut down to fit inside one of our messages."""
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def missing_extra(what: str, extra: str) -> NmtGruError:
    return NmtGruError(
        f"{what} needs the extra `{extra}`. In the project's folder: pip install -e '.[{extra}]'"
    )
