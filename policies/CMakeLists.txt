meander_layer(policies FOLDERS . INSTALLED_HEADERS_ONLY USES meander_data PRIVATE fmt::fmt)
