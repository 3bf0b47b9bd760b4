extern "C" const char* filtered_name() { return FILTER_NAME; }
