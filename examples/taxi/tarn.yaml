lake: lake
