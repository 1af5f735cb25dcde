"""Measures muxcam, saves the results as JSON, and rewrites the tables in docs/benchmarks.md from them.

The exit status is 1 if a figure is beyond its limit, and 2 if data are missing.
"""

import argparse
import os
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import data, page, suite


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TOPIC[.TABLE]", help=f"default: {', '.join(suite.TOPICS)}")
    parser.add_argument("--list", action="store_true", help="name every table, and measure nothing")
    parser.add_argument("--page", action="store_true", help="only rewrite the page, from the saved results")
    parser.add_argument("--results", type=Path, help="save the results in this folder, and leave the page as it is")
    given = parser.parse_args(arguments)
    try:
        tables = [] if given.page else [each for name in given.names or suite.TOPICS for each in suite.find(name)]
    except LookupError as error:
        parser.error(str(error))
    if given.list:
        print(*(table.name for table in tables), sep="\n")
        return 0
    misses, absent = [], []
    for table in tables:
        print(f"{table.name}: {table.method}", flush=True)
        try:
            result = table.measure()
        except data.MissingDataError as error:
            absent.append(f"NOT RUN: {table.name}. {error}")
            continue
        suite.save(table.name, result, given.results or suite.RESULTS)
        print(page.markdown(result), f"It took {result['seconds']} s.\n", sep="\n", flush=True)
        misses += [f"MISSED: {table.name}, {miss}" for miss in suite.misses(result)]
    if not given.results:
        page.PAGE.write_text(page.updated(), "utf-8", newline="\n")
    print(*misses, *absent, sep="\n", end="\n" * bool(misses or absent), file=sys.stderr)
    return 1 if misses else 2 if absent else 0


if __name__ == "__main__":
    # One thread, here and in the commands that are timed.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    sys.exit(main())
