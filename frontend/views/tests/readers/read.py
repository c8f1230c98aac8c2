"""Opens an export with a reader that knows nothing of rankscope, and prints what it holds as JSON."""

import json
import sys
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree


def cube(path: str) -> dict[str, Any]:
    from pycubexr import CubexParser

    with CubexParser(path) as profile:
        places = [group.name for group in profile._anchor_result.system_tree_nodes[0].all_location_groups()]
        totals: defaultdict[str, float] = defaultdict(float)
        by_place: defaultdict[str, float] = defaultdict(float)
        for metric in profile.get_metrics():
            values = profile.get_metric_values(metric)
            for node in profile.all_cnodes():
                for place, value in zip(places, values.cnode_values(node), strict=True):
                    totals[metric.name] += float(value)
                    if value:
                        by_place[f"{metric.name}/{node.parent.region.name}/{node.region.name}/{place}"] += (
                            float(value)
                        )
    return {"totals": totals, "values": by_place}


def sarif(path: str) -> list[Any]:
    from sarif.loader import load_sarif_file

    log = load_sarif_file(path)
    records: list[Any] = log.get_records()
    for record, result in zip(records, log.get_results(), strict=True):
        # The standard has braces doubled, and this reader leaves them so.
        record["Description"] = record["Description"].replace("{{", "{").replace("}}", "}")
        record["rank"] = result["rank"]
    return records


def psc(path: str) -> list[Any]:
    names = {"": "http://www.lrr.in.tum.de/Periscope"}
    return [
        {
            "name": found.findtext("name", namespaces=names),
            "severity": float(found.findtext("severity", "", names)),
            "line": int(found.findall("context", names)[0].attrib["RFL"]),
            "ranks": [int(place.attrib["process"]) for place in found.findall("context/execObj", names)],
        }
        for found in ElementTree.parse(path).findall("property", names)
    ]


if __name__ == "__main__":
    reader = {"cube": cube, "sarif": sarif, "psc": psc}[sys.argv[1]]
    json.dump(reader(sys.argv[2]), sys.stdout)
