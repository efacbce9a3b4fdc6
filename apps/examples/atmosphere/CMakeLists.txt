# Debian's pkg-config file for ecCodes names a folder that does not exist.
find_library(MEANDER_ECCODES eccodes REQUIRED)
pkg_check_modules(fftw3 REQUIRED IMPORTED_TARGET fftw3)

# The reference BLAS, inside the plug-in. A tuned one starts threads in every node that loads it, and picks its
# code by processor and thread count, so that a step replayed elsewhere would differ in the last bit.
pkg_get_variable(blas_folder blas-netlib libdir)
find_library(MEANDER_REFERENCE_BLAS libblas.a HINTS ${blas_folder}/blas REQUIRED)

meander_layer(atmosphere FOLDERS . INSTALLED_HEADERS_ONLY USES meander_headers
              PRIVATE ${MEANDER_ECCODES} PkgConfig::fftw3 ${MEANDER_REFERENCE_BLAS})
meander_bundled_plugin(atmosphere main.cpp)
target_link_libraries(atmosphere PRIVATE meander_atmosphere)
# Keeps another plug-in's BLAS from standing in for this one.
target_link_options(atmosphere PRIVATE LINKER:--exclude-libs,ALL)
