# needs: pandas yfinance
"""Adjust made-up prices for a two-for-one split, with no network."""

import pandas as pd
from yfinance import utils

prices = pd.DataFrame(
    {
        "Open": [98.0, 102.0, 53.0],
        "High": [104.0, 110.0, 56.0],
        "Low": [96.0, 100.0, 52.0],
        "Close": [100.0, 108.0, 55.0],
        "Adj Close": [50.0, 54.0, 55.0],
        "Volume": [1000, 1200, 2600],
    },
    index=pd.date_range("2024-03-04", periods=3),
)
adjusted = utils.auto_adjust(prices)
for day, row in adjusted.iterrows():
    print(f"{day:%Y-%m-%d}", *(f"{row[name]:.2f}" for name in ("Open", "High", "Low", "Close")))
print(f"return: {adjusted['Close'].iloc[-1] / adjusted['Close'].iloc[0] - 1:.1%}")
