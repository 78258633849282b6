// Points over the outlines of countries, which are Natural Earth's.
import { getMap, registerMap } from "echarts/core";
import { feature } from "topojson-client";
import atlas from "world-atlas/countries-110m.json";
import { extent, numberField, optionalField } from "./fields";
import { type ChartInput, colourScale, type Option } from "./parts";
import { points } from "./scatter";

type Ring = number[][];
interface Country {
  geometry: { type: "Polygon"; coordinates: Ring[] } | { type: "MultiPolygon"; coordinates: Ring[][] };
}

/** A ring that crosses the 180th meridian would be drawn across the whole map. */
function unwrap(ring: Ring): void {
  let last = ring[0]?.[0] ?? 0;
  const crosses = ring.some(([lon = 0]) => Math.abs(last - (last = lon)) > 180);
  for (const point of crosses ? ring : []) {
    if (point[0] !== undefined && point[0] < 0) point[0] += 360;
  }
}

function registerWorld(): void {
  const topology = atlas as unknown as Parameters<typeof feature>[0];
  const all = (feature(topology, "countries") as unknown as { features: (Country & { id?: string })[] })
    .features;
  const ANTARCTICA = "010";
  const features = all.filter((country) => country.id !== ANTARCTICA);
  for (const { geometry } of features) {
    (geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat()).forEach(unwrap);
  }
  registerMap("world", { type: "FeatureCollection", features } as unknown as Parameters<
    typeof registerMap
  >[1]);
}

function padded([low, high]: [number, number], limit: number): [number, number] {
  const margin = Math.max((high - low) * 0.25, 0.01);
  return [Math.max(low - margin, Math.min(low, -limit)), Math.min(high + margin, Math.max(high, limit))];
}

export function map(input: ChartInput): Option {
  const { spec, data, theme } = input;
  const lon = numberField(spec, data, spec.lon);
  const lat = numberField(spec, data, spec.lat);
  const value = optionalField(spec, data, spec.value, numberField);
  const [west, east] = padded(extent(data.rows, lon), 185);
  const [south, north] = padded(extent(data.rows, lat), 90);
  if (!getMap("world")) registerWorld();
  return {
    ...points(input, lon, lat, { coordinateSystem: "geo" }, value),
    visualMap: value && colourScale({ ...theme, ramp: theme.pointRamp }, data.rows, value, 2),
    geo: {
      map: "world",
      roam: true,
      silent: true,
      left: 0,
      right: 0,
      top: 0,
      bottom: 0,
      preserveAspect: "contain",
      aspectScale: Math.max(0.3, Math.cos((((south + north) / 2) * Math.PI) / 180)),
      boundingCoords: [
        [west, north],
        [east, south],
      ],
      itemStyle: { areaColor: theme.sunken, borderColor: theme.strongLine, borderWidth: 0.6 },
    },
  };
}
