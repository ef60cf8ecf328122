"""Three search distributions on their way along Rosenbrock's valley. Writes landscape.png."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

import policysearch as ps

GENERATIONS = 36


def returns(points):
    x, y = points[..., 0], points[..., 1]
    return -((1 - x) ** 2) - 10 * (y - x**2) ** 2


def ellipse(search):
    """At one standard deviation."""
    angles = np.linspace(0, 2 * np.pi, 60)
    return search.mean[:, None] + np.linalg.cholesky(search.covariance) @ [
        np.cos(angles),
        np.sin(angles),
    ]


def main():
    figure = Figure(figsize=(12, 4), layout="constrained")
    grid = np.stack(np.meshgrid(np.linspace(-2, 2, 200), np.linspace(-1, 3, 200)), axis=-1)
    for axes, algorithm in zip(
        figure.subplots(1, 3, sharey=True), (ps.PGPE, ps.MORE, ps.CMAES), strict=True
    ):
        axes.contourf(
            grid[..., 0], grid[..., 1], np.log(0.05 - returns(grid)), 15, cmap="Greys", alpha=0.4
        )
        search, path = algorithm(mean=[-1.3, 2.2], std=0.4, population=24), []
        for generation in range(GENERATIONS):
            path.append(search.mean)
            if generation % 2 == 0:
                axes.plot(
                    *ellipse(search),
                    color=colormaps["viridis"](generation / GENERATIONS),
                    linewidth=1.2,
                )
            search.tell(returns(search.ask()))
        axes.plot(*np.transpose(path), "k.-", markersize=3, linewidth=0.6)
        axes.plot(1, 1, "r*", markersize=11)
        form = "diagonal" if algorithm is ps.PGPE else "full"
        axes.set(
            title=f"{algorithm.__name__}, {form} covariance", xlim=(-2, 2), ylim=(-1, 3), xlabel="x"
        )
    figure.axes[0].set_ylabel("y")
    figure.savefig("landscape.png", dpi=90)


if __name__ == "__main__":
    main()
