<!DOCTYPE qgis>
<qgis version="3.22.0" hasScaleBasedVisibilityFlag="1" minScale="2500" maxScale="0">
  <renderer-v2 type="categorizedSymbol" attr="kind">
    <categories>
      <category value="gate" label="Gate" symbol="0" render="true" />
      <category value="cantilever" label="Cantilever" symbol="1" render="true" />
      <category value="signal" label="Signal" symbol="2" render="true" />
      <category value="crossbuck" label="Crossbuck" symbol="3" render="true" />
      <category value="sign" label="Sign" symbol="4" render="true" />
      <category value="" label="Pole" symbol="5" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="square" />
            <Option name="color" type="QString" value="123,50,148,255" />
            <Option name="size" type="QString" value="2.6" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="equilateral_triangle" />
            <Option name="color" type="QString" value="123,50,148,255" />
            <Option name="size" type="QString" value="3.4" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="123,50,148,255" />
            <Option name="size" type="QString" value="2.8" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="cross_fill" />
            <Option name="color" type="QString" value="123,50,148,255" />
            <Option name="size" type="QString" value="3.4" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.1" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="4" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="diamond" />
            <Option name="color" type="QString" value="31,41,51,255" />
            <Option name="size" type="QString" value="2.2" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="5" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="123,135,148,255" />
            <Option name="size" type="QString" value="1.6" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
