# Builds the emulator. Needs a C compiler, pkg-config, libsimavr-dev and libelf-dev.
# BUILD may lie anywhere, so this folder can be read-only.

BUILD ?= build
CFLAGS ?= -O2 -Wall -Wextra -Wno-unused-parameter
SKETCH := ../batter_uno

$(BUILD)/emulator: emulator.c $(SKETCH)/config.h
	@mkdir -p $(BUILD)
	$(CC) $(CFLAGS) -I$(SKETCH) $(shell pkg-config --cflags simavr) -o $@ $< \
		$(shell pkg-config --libs simavr libelf)

.PHONY: clean
clean:
	rm -f $(BUILD)/emulator
