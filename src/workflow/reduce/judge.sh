#!/bin/sh
exec "$PASSWATCH_PROGRAM" reduce --judge "$PASSWATCH_GOAL" "${1:-$PASSWATCH_INPUT}"
