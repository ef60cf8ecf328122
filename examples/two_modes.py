"""Monte Carlo EM averages two good answers; the variational form picks one. Writes modes.png."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

import policysearch as ps

GENERATIONS = 5


def returns(x):
    return -((np.abs(x) - 2) ** 2)


def main():
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    x = np.linspace(-5, 5, 500)
    methods = {"RWR: M-projection": ps.RWR, "VIPS: I-projection": ps.VIPS}
    for axes, (title, algorithm) in zip(
        figure.subplots(1, 2, sharey=True), methods.items(), strict=True
    ):
        axes.fill_between(x, np.exp(2 * returns(x)), color="0.88", label="Transformed return")
        search = algorithm(mean=[0.1], std=1.5, population=4000)
        for generation in range(GENERATIONS + 1):
            density = np.exp(-0.5 * ((x - search.mean) / search.std) ** 2) / (
                search.std * np.sqrt(2 * np.pi)
            )
            label = {0: "At the start", GENERATIONS: f"After {GENERATIONS} generations"}.get(
                generation
            )
            axes.plot(
                x,
                density,
                color=colormaps["viridis_r"](0.1 + 0.9 * generation / GENERATIONS),
                label=label,
            )
            search.tell(returns(search.ask()[:, 0]))
        axes.set(title=title, xlabel="Parameter", ylim=(0, 2))
    figure.axes[0].set_ylabel("Density of the search")
    figure.axes[0].legend(frameon=False)
    figure.savefig("modes.png", dpi=100)


if __name__ == "__main__":
    main()
