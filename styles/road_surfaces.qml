<!DOCTYPE qgis>
<qgis version="3.22.0" hasScaleBasedVisibilityFlag="1" minScale="10000" maxScale="0">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="247,232,181,70" />
            <Option name="outline_color" type="QString" value="138,109,31,255" />
            <Option name="outline_width" type="QString" value="0.3" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
