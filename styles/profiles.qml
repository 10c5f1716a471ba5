<!DOCTYPE qgis>
<qgis version="3.22.0" hasScaleBasedVisibilityFlag="1" minScale="2500" maxScale="0">
  <renderer-v2 type="categorizedSymbol" attr="worst">
    <categories>
      <category value="true" label="Worst lane" symbol="0" render="true" />
      <category value="" label="Other lanes" symbol="1" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="line" alpha="1">
        <layer class="SimpleLine" enabled="1">
          <Option type="Map">
            <Option name="line_color" type="QString" value="31,41,51,255" />
            <Option name="line_width" type="QString" value="0.35" />
            <Option name="line_style" type="QString" value="dash" />
            <Option name="capstyle" type="QString" value="flat" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="line" alpha="1">
        <layer class="SimpleLine" enabled="1">
          <Option type="Map">
            <Option name="line_color" type="QString" value="123,135,148,255" />
            <Option name="line_width" type="QString" value="0.12" />
            <Option name="line_style" type="QString" value="solid" />
            <Option name="capstyle" type="QString" value="flat" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
