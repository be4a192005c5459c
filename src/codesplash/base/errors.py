"""Failures that are told to the user as a sentence, never as a traceback."""

import errno

NO_LOCKS = "The data folder's file system cannot lock files. Set CODESPLASH_AGENT_DATA_DIR to a folder on a local disk."


class UserError(Exception):
    """Its message names the cause and the next step."""

    exit_code = 1


class UsageError(UserError):
    """The command line or a setting is wrong."""

    exit_code = 2


def explain(problem: BaseException) -> str:
    """Its message. The system's own errors lose their number."""
    if isinstance(problem, OSError) and problem.errno == errno.ENOLCK:  # NFS with no lock service, for files only
        return NO_LOCKS
    if isinstance(problem, OSError) and problem.strerror:
        return f"{problem.filename}: {problem.strerror}." if problem.filename else f"{problem.strerror}."
    return str(problem)
