import time


def count_steps(number: int) -> int:
    steps = 0
    while number > 1:
        number = 3 * number + 1 if number % 2 else number // 2
        steps += 1
    return steps


laps = []
for _ in range(6):
    began = time.perf_counter()
    longest = max(map(count_steps, range(1, 5_000)))
    laps.append(time.perf_counter() - began)
print(longest, min(laps))
