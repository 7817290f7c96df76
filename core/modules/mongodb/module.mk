mongodb_PACKAGES := libmongoc-dev
mongodb_PKG_CONFIG := libmongoc-1.0
