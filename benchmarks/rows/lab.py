"""The tasks' work per frame, and their memory over a whole run.

The tests' scripted participant plays each task's whole default design, practice included, in a
640 × 400 window under Xvfb, with the waits between frames skipped. Work runs from one refresh to
the next flip: reading devices, the task's logic and its drawing calls, but not the flip, in which
Xvfb renders in software. The figure is the worst task's 99th percentile of wall time over the
frames of its trials. Memory is the largest rise in resident size, from a tenth of the way through
a task's trials to any later one. It needs Xvfb.
"""

from benchmarks.harness import Bench, Limit, require

ORDER = 220
TASKS = ("motion", "search", "move-and-go", "speed-and-stop", "dots", "eye-hand")


def run(bench: Bench) -> list[Limit]:
    from tests.lab import screen

    require(not screen.lacking(), f"This row {screen.lacking()}.")
    work, cpu, growth = {}, {}, {}
    script = {"clock": "virtual", "stick": True, "timed": True, "patience": 3000}
    with screen.virtual_screen() as display:
        for task in TASKS:
            line = f"{task} --subject 1 --out study"
            done = screen.play(display, bench.folder, line, screen.settings(), **script)
            require(done.status == 0, done.output)
            cpu[task], work[task] = (1000 * seconds for seconds in done.log["work"])
            memory = done.log["memory"][len(done.log["memory"]) // 10 :]
            growth[task] = (max(memory) - memory[0]) / 1e6
            print(
                f"{task}: {done.log['frames']:,} frames; {work[task]:.2f} ms wall, "
                f"{cpu[task]:.2f} ms CPU; {memory[0] / 1e6:.0f} + {growth[task]:.1f} MB",
                flush=True,
            )
    slowest, largest = (max(costs, key=costs.get) for costs in (work, growth))
    note = (
        f"The slowest task was {slowest}, and {largest} gained the most memory. "
        f"In CPU time the worst percentile was {max(cpu.values()):.2f} ms."
    )
    return [
        Limit("Tasks: work per frame, 99th percentile", work[slowest], "ms", 4, note=note),
        Limit("Tasks: memory gained over a whole run", growth[largest], "MB", 10),
    ]
