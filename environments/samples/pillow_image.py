# needs: pillow
"""Draw a picture, turn it, and take it through PNG and JPEG."""

from PIL import Image, ImageDraw

picture = Image.new("RGB", (80, 40), "white")
ImageDraw.Draw(picture).rectangle((0, 0, 19, 39), fill="red")
picture.rotate(90, expand=True).save("output/flag.png")
picture.save("output/flag.jpg", quality=95)

with Image.open("output/flag.png") as turned:
    print(f"{turned.format}: {turned.width} x {turned.height}")
    for count, color in sorted(turned.getcolors()):
        print(f"{count} of", *color)
    print("bottom:", *turned.getpixel((20, 79)))
with Image.open("output/flag.jpg") as lossy:
    red, green, blue = lossy.getpixel((5, 20))
    print(f"{lossy.format} keeps red:", red > 240 and max(green, blue) < 15)
