"""Each command as a whole process, on a store of one cell, of a usual study, and of the atlas."""

from common import CONFIGS, SWEEP, fresh, process, seconds, show, spec_file, sweep_run

SPECS = {
    "one cell": spec_file({"methods": "welch", "n1": 5, "n2": 15, "ratio": 2}),
    "paper.yaml": CONFIGS / "paper.yaml",
    "atlas.yaml": CONFIGS / "atlas.yaml",
}
FIGURES = ["--mean1=5.6", "--sd1=1", "--n1=8", "--mean2=3.6", "--sd2=1.9", "--n2=23"]


def times(spec):
    sweep_run(spec)
    store = fresh(".zarr")
    commands = {
        "plan": ["plan", spec, "--store", store],
        "run --no-report": ["run", spec, "--store", store, "--no-report"],
        "the same, when finished": ["run", spec, "--store", store, "--no-report"],
        "status --verify": ["status", store, "--verify"],
        "table": ["table", store],
        "plot tradeoff": ["plot", store, "tradeoff"],
        "report": ["report", store],
        "export to Parquet": ["export", store, fresh(".parquet")],
        "export to CSV": ["export", store, fresh(".csv")],
    }
    return {name: seconds(process(*SWEEP, *arguments).wall) for name, arguments in commands.items()}


def compiling(*arguments):
    """The CPU time that a command takes with no compiled code, less what it takes the second time."""
    command = ["env", f"NUMBA_CACHE_DIR={fresh('')}", *SWEEP, *arguments]
    first, second = (process(*command, *["--store", fresh(".zarr")] * ("run" in arguments)).cpu for _ in range(2))
    return first - second


def main():
    columns = [times(spec) for spec in SPECS.values()]
    show(["command", *SPECS], [[name, *(column[name] for column in columns)] for name in columns[0]])
    others = [
        ["methods"],
        ["advise", "--n1=8", "--n2=23"],
        ["advise", "--effect=0.5", "--power=0.8"],
        ["interval", *FIGURES],
    ]
    rows = [
        [" ".join(command[:3]), seconds(min(process(*SWEEP, *command).wall for _ in range(2)))] for command in others
    ]
    show(["command", "time"], rows)
    firsts = {name: ["run", spec, "--no-report"] for name, spec in SPECS.items()} | {"interval": others[-1]}
    show(["first run of", "compiling"], [[name, seconds(compiling(*command))] for name, command in firsts.items()])


if __name__ == "__main__":
    main()
