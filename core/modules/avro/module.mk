include core/modules/columnar/programs.mk
avro_PACKAGES := libavro-dev libsnappy-dev libzstd-dev zlib1g-dev
avro_HEADERS := $(addprefix /usr/include/,avro.h snappy-c.h zstd.h zlib.h)
avro_FOUND := $(if $(filter-out $(wildcard $(avro_HEADERS)),$(avro_HEADERS)),,yes)
ifneq ($(avro_FOUND),)
$(eval $(call reader_rules,avro,,-lavro -lsnappy -lzstd -lz))
endif
