# needs: numpy scipy
"""Fit a decay curve, find a root, integrate, and solve a linear program."""

import numpy as np
from scipy import integrate, optimize, special

hours = np.arange(5.0)
(start, rate), _ = optimize.curve_fit(
    lambda t, a, k: a * np.exp(-k * t), hours, [80, 40, 20, 10, 5], p0=(50, 1)
)
print(f"start: {start:.2f}, half-life: {np.log(2) / rate:.2f}")
print(f"root: {optimize.brentq(lambda x: x * x - 2, 0, 2):.5f}")
print(f"area: {integrate.quad(np.sin, 0, np.pi)[0]:.5f}")
print(f"normal 97.5%: {special.ndtri(0.975):.3f}")

plan = optimize.linprog([-3, -2], A_ub=[[1, 1], [1, 0]], b_ub=[4, 3])
print(f"best: {-plan.fun:.1f} at {plan.x[0]:.1f}, {plan.x[1]:.1f}")
