"""The dbsample command. It exits with 2 for a wrong call and 1 for a failure, after one message."""

import logging
import re
import signal
import sys
from types import FrameType

import click

from dbsample.cli import live, printing, quality, sampling, store
from dbsample.errors import DbsampleError, UsageError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="dbsample")
def commands() -> None:
    """Turn a table that is too big to work with into a small set of its own rows."""


for command in (sampling.sample, sampling.explain, sampling.demo, live.sql, *store.COMMANDS, *quality.COMMANDS):
    commands.add_command(command)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        printing.say(record.getMessage(), err=True)


def main() -> None:
    received = [signal.SIGINT]

    def interrupt(number: int, _frame: FrameType | None) -> None:
        received.append(signal.Signals(number))
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    logging.getLogger("dbsample").addHandler(_Messages())
    logging.getLogger("dbsample").setLevel(logging.INFO)
    logging.getLogger("psycopg").addHandler(logging.NullHandler())
    try:
        sys.exit(commands(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        printing.say(error.format_message(), err=True)
        sys.exit(2)
    except click.ClickException as error:
        # Click quotes a misplaced argument back, and it may be a URL.
        _fail(re.sub(r"\w+://\S+", "<URL>", error.format_message()), 2)
    except DbsampleError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (click.Abort, KeyboardInterrupt):
        _fail("Stopped.", 128 + received[-1])
    except (OSError, MemoryError) as error:
        _fail(str(error) or "Out of memory.", 1)


def _fail(message: str, code: int) -> None:
    printing.say(f"dbsample: {message}", err=True)
    sys.exit(code)
