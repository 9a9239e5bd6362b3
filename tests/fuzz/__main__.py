"""`python -m fuzz`, with `tests` on the path."""

import argparse
import sys
from functools import partial
from pathlib import Path

from fuzz.campaign import fuzz
from fuzz.programs import PROFILES
from fuzz.subjects import SUBJECTS, rewrite

TRIES_PER_APPLICATION = 20


def main():
    arguments = _parser().parse_args()
    passed = [_fuzz_transform(name, arguments) for name in arguments.transforms or SUBJECTS]
    return 0 if all(passed) else 1


def _fuzz_transform(name, arguments):
    report = fuzz(
        partial(rewrite, name),
        [arguments.profile] if arguments.profile else SUBJECTS[name].profiles,
        seed=arguments.seed,
        applied=arguments.applied,
        limit=arguments.applied * TRIES_PER_APPLICATION,
        progress=partial(_show_progress, name) if sys.stderr.isatty() else None,
    )
    print(f"{name}: {report}", flush=True)
    for difference in report.differences:
        print(f"  {difference}\n    saved as {difference.save(arguments.save / name)}", flush=True)
    return not report.differences and report.applied >= arguments.applied


def _show_progress(name, report):
    print(f"{name}: {report.tried} programs tried", end="\r", file=sys.stderr)


def _transform(name):
    if name not in SUBJECTS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(SUBJECTS)}")
    return name


def _parser():
    parser = argparse.ArgumentParser(
        prog="python -m fuzz",
        description="Compare what generated programs print before and after a transform.",
    )
    add = parser.add_argument
    add("transforms", nargs="*", type=_transform, metavar="TRANSFORM", help="default: all")
    add("--applied", type=int, default=200, metavar="N", help="stop after applying in N programs")
    add("--seed", type=int, default=0, help="the seed of the first program")
    add("--profile", choices=PROFILES, help="default: those that suit the transform")
    add("--save", type=Path, default=Path("build/fuzz"), metavar="FOLDER", help="for differences")
    return parser


if __name__ == "__main__":
    sys.exit(main())
