# promtool, which judges metrics.prom and the alert rules.
tools unit-tools: build/promtool

build/promtool:
	tools/fetch-debs.sh build/debs/prometheus prometheus
	mv build/debs/prometheus/usr/bin/promtool $@ && rm -r build/debs/prometheus
