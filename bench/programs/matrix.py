import time

import numpy as np

matrix = np.ones((2000, 2000))
matrix @ matrix
began, cpu_began = time.perf_counter(), time.process_time()
corner = int((matrix @ matrix)[0, 0])
seconds = time.perf_counter() - began
print(corner, seconds, (time.process_time() - cpu_began) / seconds)
