# needs: beautifulsoup4
"""Take a price list out of a web page."""

from bs4 import BeautifulSoup

PAGE = """<h1>Seeds &amp; bulbs</h1>
<table id="stock">
  <tr><th>Item</th><th>Price</th></tr>
  <tr><td><a href="/kale">Kale</a></td><td>2.40</td></tr>
  <tr class="gone"><td><a href="/leek">Leek</a></td><td>1.90</td></tr>
  <tr><td><a href="/tulip"><b>Tulip</b></a></td><td>5.35</td></tr>
</table>"""
page = BeautifulSoup(PAGE, "html.parser")
print(page.h1.get_text())
total = 0.0
for row in page.select("#stock tr:has(td):not(.gone)"):
    item, price = row.find_all("td")
    print(item.get_text(), item.a["href"])
    total += float(price.get_text())
print(f"total: {total:.2f}")
