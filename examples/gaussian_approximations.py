"""A Gaussian goes through a GP. Three approximations stand beside the true result."""

import matplotlib.pyplot as plt
import numpy as np

import policysearch as ps

MEAN, SPREAD = 0.9, 0.55
METHODS = {
    "moments": "Moment matching",
    "linearize": "Linearisation",
    "sigma_points": "Sigma points",
}


def density(x, mean, variance):
    return np.exp(-((x - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


random = np.random.default_rng(0)
inputs = random.uniform(-1.5, 3, 25)
targets = np.sin(2 * inputs) + 0.4 * np.sin(5 * inputs) + 0.05 * random.normal(size=25)
gp = ps.model.GP(lengthscales=0.4).fit(inputs, targets)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
x, y = np.linspace(-1.5, 3, 300), np.linspace(-2.2, 2.2, 300)
means, variances = gp.predict(x)
left.fill_between(x, means - 2 * variances**0.5, means + 2 * variances**0.5, color="0.85")
left.plot(x, means, color="0.2", label="GP, ± 2 standard deviations")
left.plot(inputs, targets, "k.")
left.fill_between(x, y[0], y[0] + density(x, MEAN, SPREAD**2), color="C4", alpha=0.4, label="Input")
left.set(xlabel="Input", ylabel="Output", ylim=(y[0], y[-1]))

means, variances = gp.predict(random.normal(MEAN, SPREAD, 20_000))
true = density(y[:, None], means, variances).mean(1)
right.fill_betweenx(y, true, color="0.8", label="True")
for method, label in METHODS.items():
    mean, covariance, _ = ps.model.propagate(gp, [MEAN], [[SPREAD**2]], method)
    right.plot(density(y, mean.item(), covariance.item()), y, label=label)
right.set(xlabel="Density of the output", xlim=0)
for axes in (left, right):
    axes.legend(frameon=False, loc="upper right")
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig("gaussian_approximations.png", dpi=110)
