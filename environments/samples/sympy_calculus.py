# needs: sympy
"""Solve, differentiate, integrate and sum exactly."""

import sympy

x = sympy.Symbol("x")
cubic = x**3 - 6 * x**2 + 11 * x - 6
print("roots:", *sorted(int(root) for root in sympy.solve(cubic, x)))
print("slope at 4:", int(cubic.diff(x).subs(x, 4)))
print(f"area from 1 to 2: {float(sympy.integrate(cubic, (x, 1, 2))):.4f}")
print("limit:", int(sympy.limit(sympy.sin(3 * x) / x, x, 0)))

n = sympy.Symbol("n", integer=True, positive=True)
print("sum is pi^2/6:", sympy.summation(1 / n**2, (n, 1, sympy.oo)) == sympy.pi**2 / 6)
