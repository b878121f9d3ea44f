# needs: scikit-learn
"""Fit a plane, and find two clusters."""

from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression

points = [[0, 0], [0, 2], [2, 0], [2, 2], [10, 20], [10, 22], [12, 20], [12, 22]]

plane = LinearRegression().fit(points, [2 * x - 3 * y + 5 for x, y in points])
print("slopes:", *(f"{slope:.2f}" for slope in plane.coef_))
print(f"intercept: {plane.intercept_:.2f}")

clusters = KMeans(n_clusters=2, n_init=3, random_state=0).fit(points)
for x, y in sorted(clusters.cluster_centers_.tolist()):
    print(f"center: {x:.1f}, {y:.1f}")
print(f"inertia: {clusters.inertia_:.1f}")
