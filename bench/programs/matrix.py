import time

import numpy as np

matrix = np.ones((1200, 1200))
laps = []
for _ in range(8):
    began, cpu_began = time.perf_counter(), time.process_time()
    corner = int((matrix @ matrix)[0, 0])
    seconds = time.perf_counter() - began
    laps.append((seconds, (time.process_time() - cpu_began) / seconds))
print(corner, *min(laps))
