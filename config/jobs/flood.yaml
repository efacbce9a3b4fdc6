# Forecasts the flow 8 km below each gauge an hour ahead, and raises an alert when it will pass 500 cubic feet a second.
#
# The input is CSV with the columns time, site and discharge_cfs, in order of time:
#
#   meander run config/jobs/flood.yaml --set gauges.path=$PWD/gauges.csv --set out.path=$PWD/alerts.jsonl
job: flood
plugins: [flood]
components:
  gauges:   {type: file_source, path: gauges.csv, time: time, types: {site: text}}
  measured: {type: filter, input: gauges, where: discharge_cfs IS NOT NULL}
  flows:    {type: map, input: measured, fields: {flow: discharge_cfs}}
  routing:  {type: river_routing, input: flows, length_km: 10, cells: 200, celerity: 1.5, diffusivity: 200, horizon: 1h}
  solve:    {type: tridiagonal, input: routing, operation: farm, tasks: 2}
  alerts:   {type: flood_alert, input: solve, at_km: 8, above: 500, clear_below: 400}
  out:      {type: file_sink, input: alerts, path: alerts.jsonl}
