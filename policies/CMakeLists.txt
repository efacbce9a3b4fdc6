meander_layer(policies FOLDERS . INSTALLED_HEADERS_ONLY USES meander_engine PRIVATE fmt::fmt)
