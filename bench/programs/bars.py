import matplotlib.pyplot as plt

figure, axes = plt.subplots()
axes.bar(["earphones", "keyboard", "mouse"], [200, 50, 120])
axes.set(title="Revenue by product", ylabel="Revenue")
figure.savefig("output/revenue.png")
plt.close(figure)
print("drawn")
