# needs: regex
"""Match what the standard re cannot: scripts, nesting, repeated groups and misspellings."""

import regex

print("Han:", *(len(word) for word in regex.findall(r"\p{Han}+", "sales 销售额 in 北京")))
print("graphemes:", len(regex.findall(r"\X", "cafe\u0301")))
print("nested:", *regex.findall(r"\((?:[^()]|(?R))*\)", "f(a(b)c) + g(d)"))
print("captures:", *regex.fullmatch(r"(?:(\d+),?)+", "10,20,30").captures(1))
words = ["harvest", "harvist", "harness"]
print("near:", *(word for word in words if regex.fullmatch(r"(?:harvest){e<=1}", word)))
