# needs: networkx
"""Find the shortest route, the cheapest network and the weak point of a road map."""

import networkx as nx

roads = nx.Graph()
roads.add_weighted_edges_from(
    [("A", "B", 4), ("A", "C", 1), ("C", "B", 2), ("B", "D", 5), ("C", "D", 8), ("D", "E", 3)]
)
distance, route = nx.single_source_dijkstra(roads, "A", "E")
print("route:", *route)
print("distance:", distance)
print(f"spanning tree: {nx.minimum_spanning_tree(roads).size(weight='weight'):.0f}")
print("cut points:", *sorted(nx.articulation_points(roads)))
