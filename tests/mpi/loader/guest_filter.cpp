extern "C" const char* filtered_name() { return PLUGIN_NAME; }
