<!DOCTYPE qgis>
<qgis version="3.22.0">
  <renderer-v2 type="categorizedSymbol" attr="status">
    <categories>
      <category value="worse" label="Worse than before" symbol="0" render="true" />
      <category value="better" label="Better than before" symbol="1" render="true" />
      <category value="new" label="New crossing" symbol="2" render="true" />
      <category value="removed" label="Removed crossing" symbol="3" render="true" />
      <category value="unchanged" label="Unchanged" symbol="4" render="true" />
      <category value="" label="Not compared" symbol="5" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="square" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="10" />
            <Option name="outline_color" type="QString" value="196,50,10,255" />
            <Option name="outline_width" type="QString" value="0.8" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="10" />
            <Option name="outline_color" type="QString" value="23,105,170,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="diamond" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="12" />
            <Option name="outline_color" type="QString" value="123,50,148,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="cross_fill" />
            <Option name="color" type="QString" value="123,50,148,255" />
            <Option name="size" type="QString" value="5" />
            <Option name="outline_color" type="QString" value="255,255,255,255" />
            <Option name="outline_width" type="QString" value="0.25" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="4" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="10" />
            <Option name="outline_color" type="QString" value="123,135,148,255" />
            <Option name="outline_width" type="QString" value="0.2" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="5" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="diamond" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="12" />
            <Option name="outline_color" type="QString" value="123,135,148,255" />
            <Option name="outline_width" type="QString" value="0.3" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
