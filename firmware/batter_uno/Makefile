# make [FORMAT=checked|legacy]          build; needs gcc-avr, avr-libc and arduino-core-avr
# make BEAM=1                           the same, for a rig with a break-beam
# make flash PORT=/dev/ttyACM0          build and upload, with either of those; needs avrdude too
# BUILD may lie anywhere, so this folder can be read-only.

FORMAT ?= checked
BEAM ?= 0
PORT ?= /dev/ttyACM0
BUILD ?= build
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr

LEGACY_checked := 0
LEGACY_legacy := 1
ifndef LEGACY_$(FORMAT)
$(error FORMAT is '$(FORMAT)', but must be checked or legacy)
endif
ifeq ($(BEAM) $(FORMAT),1 checked)
VARIANT := _beam
VARIANT_FLAGS := -DBEAM=1
else ifneq ($(BEAM),0)
$(error BEAM is '$(BEAM)', but must be 0, or 1 with FORMAT=checked)
endif

CORE := $(ARDUINO)/cores/arduino
CORE_C := wiring.c wiring_analog.c wiring_digital.c hooks.c
CORE_CPP := main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp abi.cpp
CORE_OBJECTS := $(addprefix $(BUILD)/core/,$(CORE_C:=.o) $(CORE_CPP:=.o))
TARGET := $(BUILD)/batter_uno_$(FORMAT)$(VARIANT)

FLAGS := -mmcu=atmega328p -Os -flto -ffunction-sections -fdata-sections -DF_CPU=16000000L \
	-DARDUINO=10807 -DARDUINO_AVR_UNO -DARDUINO_ARCH_AVR -DDECIMAL_DIG=__DECIMAL_DIG__ \
	-I$(CORE) -I$(ARDUINO)/variants/standard
CXX_FLAGS := $(FLAGS) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics

$(TARGET).hex: $(TARGET).elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(TARGET).elf: batter_uno.ino $(wildcard *.cpp *.h) $(CORE_OBJECTS)
	avr-g++ $(CXX_FLAGS) -Wall -DLEGACY_FORMAT=$(LEGACY_$(FORMAT)) $(VARIANT_FLAGS) \
		-Wl,--gc-sections -o $@ $(CORE_OBJECTS) $(wildcard *.cpp) \
		-include Arduino.h -x c++ batter_uno.ino

$(BUILD)/core/%.c.o: $(CORE)/%.c
	@mkdir -p $(@D)
	avr-gcc $(FLAGS) -std=gnu11 -c -o $@ $<

$(BUILD)/core/%.cpp.o: $(CORE)/%.cpp
	@mkdir -p $(@D)
	avr-g++ $(CXX_FLAGS) -c -o $@ $<

.PHONY: flash clean
flash: $(TARGET).hex
	avrdude -p atmega328p -c arduino -b 115200 -P $(PORT) -U flash:w:$<:i

clean:
	rm -rf $(BUILD)/core $(BUILD)/batter_uno_*
