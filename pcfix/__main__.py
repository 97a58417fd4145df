from pcfix.cli import launch

launch()
