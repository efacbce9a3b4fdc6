# Turns the spectral fields of a GRIB file into grids. The default is a temperature field that comes with ecCodes.
#
#   meander run config/jobs/grib.yaml --set fields.path=$PWD/fields.grib --set out.path=$PWD/grids.jsonl
job: grib
plugins: [atmosphere]
components:
  fields: {type: grib_source, path: /usr/share/eccodes/samples/sh_pl_grib2.tmpl}
  grids:  {type: spec2grid, input: fields, tasks: 2}
  out:    {type: file_sink, input: grids, path: grids.jsonl}
