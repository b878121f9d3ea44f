# needs: matplotlib pandas seaborn
"""Let seaborn average two groups, and check its bars and their pixels."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

crops = pd.DataFrame({"bed": ["east"] * 3 + ["west"] * 3, "kilos": [1, 2, 6, 4, 6, 8]})
figure, axes = plt.subplots(figsize=(4, 3))
sns.barplot(data=crops, x="bed", y="kilos", errorbar=None, color="#ff0000", saturation=1, ax=axes)
figure.savefig("output/beds.png", dpi=100)

for label, bar in zip(axes.get_xticklabels(), axes.patches, strict=True):
    print(f"{label.get_text()}: {bar.get_height():.1f}")
red = (plt.imread("output/beds.png")[:, :, :3] == (1, 0, 0)).all(axis=2)
middle = round(axes.transData.transform((0.5, 0))[0])
print(f"west to east: {red[:, middle:].sum() / red[:, :middle].sum():.0f}")
