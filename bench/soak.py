"""What only long or heavy runs show: memory over 10⁹ steps, crowding, and a disk that fills."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import policysearch as ps

TASK = "Pendulum-v1"
CROWDED_RUN = f"""import sys, policysearch as ps
agent = ps.algorithms[sys.argv[1]]({TASK!r})
agent.learn(iterations=2)
print(flush=True)
sys.stdin.read()
first, last = agent.learn(seconds=3)["steps"][[0, -1]]
print(last - first)"""


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def memory():
    linear = {"policy": "linear", "critic": "linear", "epochs": 1, "batch_size": 4096}
    for agent in (ps.PGPE(TASK, population=256), ps.PPO(TASK, num_envs=128, **linear)):
        sizes = []
        while agent.steps < 10**9:
            agent.learn(10**8, progress=False)
            sizes.append(resident_megabytes())
        print(f"{agent}: {sizes[0]:.1f} MB after the first tenth, then at most {max(sizes):.1f}")


def total_steps(algorithm, runs):
    """Each run asks for all the cores, and all begin at once."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", CROWDED_RUN, algorithm]
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(runs)]
        for run in started:
            run.stdout.readline()
        for run in started:
            run.stdin.close()
        return sum(float(run.stdout.read()) for run in started)


def crowding():
    for algorithm in ("ppo", "sac", "cmaes"):
        two, eight = (max(total_steps(algorithm, runs) for _ in range(2)) for runs in (2, 8))
        print(f"{algorithm}: eight runs at once have {eight / two:.2f}× the total rate of two")


def full_disk(small_disk):
    """Saves with ever more room, from none."""
    with tempfile.TemporaryDirectory(dir=small_disk) as folder:
        path, filler, agent = Path(folder, "run.safetensors"), Path(folder, "filler"), ps.SAC(TASK)
        agent.save(path)
        agent.learn(iterations=2, progress=False)
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(4096)):
                pass
        failures = 0
        while ps.load(path).steps == 0:
            try:
                agent.save(path)
            except OSError:
                failures += 1
                assert len(list(Path(folder).iterdir())) == 2
                with filler.open("r+b") as file:
                    file.truncate(filler.stat().st_size - 4096)
        print(f"{failures} saves ran out of room, and each left the earlier file whole")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    trials = {"memory": memory, "crowding": crowding}
    parser.add_argument("trials", nargs="*", choices=trials, help="both by default")
    parser.add_argument("--fill", type=Path, help="instead, a folder on a small disk of no value")
    args = parser.parse_args()
    if args.fill:
        return full_disk(args.fill)
    for name in args.trials or trials:
        trials[name]()


if __name__ == "__main__":
    main()
