// Each attribute of a business is a Python literal inside a JSON string: "True", "u'free'",
// "{'lot': False}". A list here names the flags of such a dict.
const TYPES = {
  AcceptsInsurance: "BOOLEAN",
  AgesAllowed: "VARCHAR",
  Alcohol: "VARCHAR",
  Ambience: ["casual", "classy", "divey", "hipster", "intimate", "romantic", "touristy", "trendy", "upscale"],
  BestNights: ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"],
  BikeParking: "BOOLEAN",
  BusinessAcceptsBitcoin: "BOOLEAN",
  BusinessAcceptsCreditCards: "BOOLEAN",
  BusinessParking: ["garage", "lot", "street", "valet", "validated"],
  ByAppointmentOnly: "BOOLEAN",
  BYOB: "BOOLEAN",
  BYOBCorkage: "VARCHAR",
  Caters: "BOOLEAN",
  CoatCheck: "BOOLEAN",
  Corkage: "BOOLEAN",
  DietaryRestrictions: ["dairy-free", "gluten-free", "halal", "kosher", "soy-free", "vegan", "vegetarian"],
  DogsAllowed: "BOOLEAN",
  DriveThru: "BOOLEAN",
  GoodForDancing: "BOOLEAN",
  GoodForKids: "BOOLEAN",
  GoodForMeal: ["breakfast", "brunch", "dessert", "dinner", "latenight", "lunch"],
  HairSpecializesIn: ["africanamerican", "asian", "coloring", "curly", "extensions", "kids", "perms", "straightperms"],
  HappyHour: "BOOLEAN",
  HasTV: "BOOLEAN",
  Music: ["background_music", "dj", "jukebox", "karaoke", "live", "no_music", "video"],
  NoiseLevel: "VARCHAR",
  Open24Hours: "BOOLEAN",
  OutdoorSeating: "BOOLEAN",
  RestaurantsAttire: "VARCHAR",
  RestaurantsCounterService: "BOOLEAN",
  RestaurantsDelivery: "BOOLEAN",
  RestaurantsGoodForGroups: "BOOLEAN",
  RestaurantsPriceRange2: "BIGINT",
  RestaurantsReservations: "BOOLEAN",
  RestaurantsTableService: "BOOLEAN",
  RestaurantsTakeOut: "BOOLEAN",
  Smoking: "VARCHAR",
  WheelchairAccessible: "BOOLEAN",
  WiFi: "VARCHAR",
};

const NAMES = Object.keys(TYPES);
const quoted = (names) => names.map((name) => `'${name}'`).join(", ");
const struct = (names, value) => `{${names.map((name) => `'${name}': ${value(name)}`).join(",\n")}}`;

// A struct of JSON values. `raw` is a map, so an attribute that no business has is simply null.
const parse = (raw) => struct(NAMES, (name) => `parse_python(${raw}['${name}'])`);

// What is absent or None stays null: nothing is assumed about a business that did not say.
function typed(parsed) {
  return struct(NAMES, (name) => {
    const value = `${parsed}."${name}"`;
    if (!Array.isArray(TYPES[name])) return `CAST(${value} ->> '$' AS ${TYPES[name]})`;
    const flags = struct(TYPES[name], (flag) => `CAST(${value} ->> '${flag}' AS BOOLEAN)`);
    return `CASE WHEN ${value} IS NOT NULL THEN ${flags} END`;
  });
}

// The attributes and flags in the data that TYPES lacks, and that would therefore be left out.
function unknown(raw, parsed) {
  const beyond = (keys, known) => `list_filter(${keys}, lambda key: key NOT IN (${quoted(known)}))`;
  const dicts = NAMES.filter((name) => Array.isArray(TYPES[name]));
  const lists = dicts.map((name) => beyond(`json_keys(${parsed}."${name}")`, TYPES[name]));
  return `list_concat(${[beyond(`map_keys(${raw})`, NAMES), ...lists].join(",\n")})`;
}

module.exports = { parse, typed, unknown };
