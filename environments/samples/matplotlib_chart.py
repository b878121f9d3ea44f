# needs: matplotlib
"""Draw two bars to a PNG, and measure them in its pixels."""

import matplotlib.pyplot as plt

figure, axes = plt.subplots(figsize=(4, 3))
axes.bar(["spring", "summer"], [2, 6], color=["#ff0000", "#0000ff"])
axes.set_title("Harvest")
figure.savefig("output/harvest.png", dpi=100)

pixels = plt.imread("output/harvest.png")[:, :, :3]
red = (pixels == (1, 0, 0)).all(axis=2).sum()
blue = (pixels == (0, 0, 1)).all(axis=2).sum()
print(f"size: {pixels.shape[1]} x {pixels.shape[0]}")
print(f"blue to red: {blue / red:.0f}")
# The top tenth of the picture lies above the axes, so only the title can darken it.
print("title drawn:", (pixels[:30] < 0.5).any())
