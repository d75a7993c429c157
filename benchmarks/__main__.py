"""Run the benchmarks: python -m benchmarks [NAME ...]"""

import argparse
import os
import pkgutil
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import jobs
from benchmarks.harness import Context


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--msprof", type=Path, help="a checkout of Ascend/msprof")
    parser.add_argument("--msprobe", type=Path, help="the msprobe command of mindstudio-probe")
    parser.add_argument("--advisor", type=Path, help="the msprof-analyze command")
    parser.add_argument("--profile", type=Path, help="a real *_ascend_pt folder, for the advisor")
    options = vars(parser.parse_args())
    chosen = options.pop("names") or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}.")
    print("Measured. Each figure is the median of the rounds' ratios, with their range.")
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(Path(scratch), **options)
        for name in chosen:
            print(f"\n{name}", flush=True)
            for line in import_module(f"{jobs.__name__}.{name}").run(context):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
