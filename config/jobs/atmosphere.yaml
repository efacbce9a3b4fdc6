# A day of a model atmosphere, of which only ozone at one level over Europe is made, transformed and written.
#
#   meander run config/jobs/atmosphere.yaml --set out.path=$PWD/ozone.jsonl
#
# To steer it, keep it running with --set model.steps=100000 --set model.rate=10 --http 127.0.0.1:7480, and:
#
#   meander set atmosphere/reduce view.species=co view.stride=2
job: atmosphere
plugins: [atmosphere]
components:
  model: {type: atmosphere_model, steps: 12}
  grids: {type: spec2grid, input: model, passes: cost}
  reduce:
    type: grid_reduce
    input: grids
    view: {species: o3, levels: 20, north: 72, south: 34, west: -25, east: 45}
    steer: [model, grids]
  out: {type: file_sink, input: reduce, path: ozone.jsonl}
